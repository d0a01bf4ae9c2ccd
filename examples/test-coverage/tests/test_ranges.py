import ranges


def test_single_pages():
    assert ranges.parse("3, 1", last=5) == [1, 3]
