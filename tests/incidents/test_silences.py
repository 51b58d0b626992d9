def listed(observer, *flags):
    return observer("silences", *flags, "--json").json["silences"]


def test_a_mistyped_silence_shows_everywhere_and_one_command_ends_it(works, observer):
    observer("check")
    assert "for 60d" in observer("silence", "*", "--for", "60d", "--reason", "reload").out
    (silence,) = listed(observer)
    assert (silence["asset"], silence["reason"], len(silence["assets"])) == ("*", "reload", 3)
    for command in ("check", "incidents"):
        said = observer(command).out
        assert "observer unsilence 1" in said and "all is well" not in said
    assert observer("check", "--json").json["silences"] == [silence]
    assert works.health("orders", status=0) == ["unknown"]

    works.plant.spoil("orders")
    assert "not alerted: main.orders.label" in observer("check").out
    assert works.health("orders", "sales", status=1) == ["faulty", "affected"]
    observer("unsilence", 1)
    assert len(observer("check", "--json", status=1).json["incidents"]) == 1
    assert listed(observer) == []
    assert "there is no silence 1" in observer("unsilence", 1, status=2).err


def test_ending_a_silence_wakes_the_incident_that_it_muted(pager, broken, observer):
    observer("silence", "orders", "--for", "60d")
    observer("silence", "orders", "--for", "1h")
    observer("check")
    assert "observer unsilence 1" in observer("reopen", 1, status=2).err
    observer("unsilence", 1)
    observer("incidents")
    observer("unsilence", 2)
    observer("incidents", status=1)
    assert list(pager.states().values()) == ["triggered"] and pager.pages == 2


def test_a_long_silence_that_is_ended_leaves_no_long_mute_behind(broken, observer):
    observer("silence", "orders", "--for", "60d")
    observer("check")
    observer("silence", "orders", "--for", "1h")
    observer("unsilence", 1)
    (incident,) = observer("check", "--json").json["incidents"]
    assert incident["muted_until"] == listed(observer)[0]["end"]


def test_past_silences_are_listed_on_request_and_ids_are_not_reused(works, observer):
    observer("silence", "orders", "refunds", "--for", "1h", "--from", "2020-01-01")
    observer("unsilence", 2)
    observer("silence", "sales", "--for", "1h", "--from", "2999-01-01")
    assert [each["id"] for each in listed(observer)] == [3]
    assert [each["asset"] for each in listed(observer, "--all")] == ["main.orders", "main.sales"]
