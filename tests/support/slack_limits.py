"""What Slack refuses in a message, written apart from the renderer so that it can judge it."""

import json

MOST_ELEMENTS = {"context": 10, "actions": 25}


def refusal(body, is_update=False):
    """Slack's error code for the message, or None."""
    text, blocks = body.get("text") or "", body.get("blocks") or []
    if not text and not blocks:
        return "no_text"
    if is_update and len(text) > 4_000:
        return "msg_too_long"
    if len(blocks) > 50 or not all(map(_is_valid, blocks)):
        return "invalid_blocks"
    if len(json.dumps(blocks, ensure_ascii=False)) > 13_000:
        return "msg_blocks_too_long"
    return None


def _is_valid(block):
    kind = block.get("type")
    if kind == "section":
        fields = block.get("fields", [])
        text_fits = _fits(block["text"], 3_000) if "text" in block else bool(fields)
        return text_fits and len(fields) <= 10 and all(_fits(field, 2_000) for field in fields)
    if kind == "header":
        return _fits(block["text"], 150) and block["text"]["type"] == "plain_text"
    if kind not in MOST_ELEMENTS:
        return kind == "divider"
    elements = block.get("elements", [])
    if not 0 < len(elements) <= MOST_ELEMENTS[kind]:
        return False
    if kind == "context":
        return all(_fits(element, 3_000) for element in elements)
    ids = [button.get("action_id") for button in elements]
    return len(set(ids)) == len(ids) and all(map(_is_button, elements))


def _is_button(button):
    return (
        button["text"]["type"] == "plain_text"
        and _fits(button["text"], 75)
        and len(button.get("value", "")) <= 2_000
        and len(button.get("url", "")) <= 3_000
    )


def _fits(text, most):
    return text.get("type") in ("mrkdwn", "plain_text") and 0 < len(text.get("text", "")) <= most
