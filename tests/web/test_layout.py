from itertools import combinations

from observer.web.pages.layout import lay_out


def test_edges_run_left_to_right_and_no_boxes_overlap_or_leave_the_frame():
    edges = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("a", "d")]
    labels = {name: name * 30 for name in "abcd"} | {f"t{n}": "表" * n for n in range(18)}
    layout = lay_out(labels, edges)
    boxes = {box.asset: box for box in layout.boxes}
    assert boxes.keys() == labels.keys()
    assert all(boxes[s].x + boxes[s].width < boxes[t].x for s, t in edges)
    for a, b in combinations(layout.boxes, 2):
        assert a.x + a.width < b.x or b.x + b.width < a.x or abs(a.y - b.y) > a.height
    assert all(0 < b.x < layout.width - b.width for b in layout.boxes)
    assert all(0 < b.y < layout.height - b.height for b in layout.boxes)
    assert layout.height < layout.width, "assets with no edge must not form one tall column"
