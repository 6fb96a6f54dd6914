import pytest

import generated as made
from gatelab.model.errors import GatelabError
from gatelab.model.records import Label
from gatelab.store.store import Store

DAMAGE = {
    "cut in its header": lambda data: data[:100],
    "cut in half": lambda data: data[: len(data) // 2],
    "header overwritten": lambda data: data[:12] + b"\xff" * 200 + data[212:],
    "blocks overwritten": lambda data: data[:12288] + b"\xa5" * (len(data) - 12288),
    "blocks zeroed": lambda data: data[:12288].ljust(len(data), b"\0"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_left_alone_and_the_message_says_how_to_recover(tmp_path, damage):
    store = Store(tmp_path / "lab.duckdb")
    store.add([label := made.label(made.evidence(1))])
    store.path.write_bytes(damaged := DAMAGE[damage](store.path.read_bytes()))
    for use in (lambda: store.read(Label), lambda: store.add([label])):
        with pytest.raises(GatelabError, match=r"is damaged.*gatelab import"):
            use()
    assert store.path.read_bytes() == damaged
