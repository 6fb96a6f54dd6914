"""Adds records to the store and reads them back."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from gatelab.model.claim import Approval
from gatelab.model.digest import digest
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Attestation, Waiver
from gatelab.model.outcomes import Mode
from gatelab.model.policy import Policy
from gatelab.model.records import Label, RolloutStep, Sample, StoredVerdict, Trial
from gatelab.model.released import decode_evidence
from gatelab.store.connection import Connection, connect, exists

Row = TypeVar("Row", StoredVerdict, Trial, Label, Sample, Attestation, Approval, Waiver, RolloutStep)
Consumed = TypeVar("Consumed")
TABLES: dict[type, str] = {
    Policy: "policies",
    Evidence: "evidence",
    StoredVerdict: "verdicts",
    Trial: "trials",
    Label: "labels",
    Sample: "samples",
    Attestation: "attestations",
    Approval: "approvals",
    Waiver: "waivers",
    RolloutStep: "rollout_steps",
}
# Work left to do, and no record: it is made when first needed, and is not exported.
_UNSEARCHED = "CREATE TABLE IF NOT EXISTS unsearched (head VARCHAR PRIMARY KEY)"
_AMONG = "IN (SELECT unnest(CAST(CAST(? AS JSON) AS VARCHAR[])))"  # binding a list imports numpy, and is slow


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._shared: Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several reads through one connection, which also makes them agree with each other."""
        if self._shared or not exists(self.path):
            yield
            return
        with connect(self.path, write=False) as self._shared:
            try:
                yield
            finally:
                self._shared = None

    def add(self, records: Iterable[msgspec.Struct], unsearched: str = "") -> None:
        """All or none. `unsearched` is the head of a task that awaits the search for regressions."""
        now = datetime.now(UTC)
        by_table: dict[str, list[dict[str, object]]] = {}
        for position, record in enumerate(records):
            row = {**_as_row(record), "recorded_at": now + timedelta(microseconds=position)}
            by_table.setdefault(TABLES[type(record)], []).append(row)
        if not by_table:
            return
        with connect(self.path, write=True) as connection:
            for table, rows in by_table.items():
                structure = _json([_columns(connection, table)])
                typed = f"SELECT unnest(from_json(?, '{structure}'), max_depth := 2)"
                connection.execute(f"INSERT OR IGNORE INTO {table} BY NAME {typed}", [_json(rows)])
            require_one_policy_a_version(connection)
            if unsearched:
                connection.execute(f"{_UNSEARCHED}; INSERT OR IGNORE INTO unsearched VALUES (?)", [unsearched])

    def unsearched(self) -> set[str]:
        has_table = self._query("SELECT 1 FROM duckdb_tables() WHERE table_name = 'unsearched'")
        return {head for (head,) in self._query("FROM unsearched")} if has_table else set()

    def mark_searched(self, heads: Collection[str]) -> None:
        with connect(self.path, write=True) as connection:
            connection.execute(f"DELETE FROM unsearched WHERE head {_AMONG}", [_json(list(heads))])

    def read(self, kind: type[Row], view: str = "") -> list[Row]:
        """Oldest first."""
        with self.reading():
            fields = ", ".join(
                f'"{name}" := '
                + (f"strftime(\"{name}\", '%Y-%m-%dT%H:%M:%S.%fZ')" if type_ == "TIMESTAMP" else f'"{name}"')
                for name, type_, *_ in self._query(f"DESCRIBE {TABLES[kind]}")
                if name not in ("id", "recorded_at")
            )
            texts = self._query(
                f"SELECT to_json(struct_pack({fields})) FROM {view or TABLES[kind]} ORDER BY recorded_at, id"
            )
        decoder = msgspec.json.Decoder(kind)
        return [self._decode(decoder.decode, text) for (text,) in texts]

    def replayed_tasks(self) -> list[StoredVerdict]:
        """Each task's newest verdict, in merge order. A task that was regrouped since gives way to the new one."""
        taken: set[str] = set()
        kept = []
        for verdict in reversed(self.read(StoredVerdict, view="tasks")):
            if taken.isdisjoint(verdict.commits):
                kept.append(verdict)
                taken.update(verdict.commits)
        parents = {verdict.head: verdict.base for verdict in kept}
        depth: dict[str | None, int] = {}
        for head in parents:  # commits made in one second are ordered by descent
            chain: list[str | None] = [head]
            while chain[-1] in parents and chain[-1] not in depth:
                chain.append(parents[chain[-1]])
            depth |= {link: depth.get(chain[-1], 0) + steps for steps, link in enumerate(reversed(chain))}
        return sorted(kept, key=lambda verdict: (verdict.merged_at, depth[verdict.head]))

    def policies(self) -> dict[str, Policy]:
        """By version, oldest first."""
        decoder = msgspec.json.Decoder(Policy)
        rows = self._query("SELECT document FROM policies ORDER BY recorded_at")
        return {policy.version: policy for policy in (self._decode(decoder.decode, text) for (text,) in rows)}

    def check_policy(self, policy: Policy) -> None:
        known = self._query("SELECT digest FROM policies WHERE version = ?", [policy.version])
        if known and known[0][0] != policy.digest:
            raise _reused(policy.version)

    def reusable_evidence(self, keys: Collection[str]) -> dict[str, Evidence]:
        """By key."""
        query = f"SELECT document FROM evidence WHERE reuse_key {_AMONG} ORDER BY recorded_at"
        found = (self._decode(decode_evidence, text) for (text,) in self._query(query, [_json(list(keys))]))
        return {evidence.key: evidence for evidence in found}

    def evidence(self, ids: Collection[str]) -> Iterator[tuple[str, Evidence]]:
        """In no order, a few at a time, so that a large store needs little memory."""
        with self.reading():
            if not ids or not self._shared:
                return
            connection = self._shared.execute(
                f"SELECT id, document FROM evidence WHERE id {_AMONG}", [_json(list(ids))]
            )
            while rows := connection.fetchmany(200):
                yield from ((id_, self._decode(decode_evidence, text)) for id_, text in rows)

    def evidence_mentioning(self, *texts: str) -> list[Evidence]:
        """Of real tasks, newest first. A cheap filter: the caller checks what the texts are."""
        query = """
            SELECT document FROM evidence
            JOIN (SELECT evidence_id, max(merged_at) AS newest FROM verdicts GROUP BY 1) ON id = evidence_id
            WHERE list_bool_or([contains(document, text) FOR text IN CAST(CAST(? AS JSON) AS VARCHAR[])])
            ORDER BY newest DESC, recorded_at DESC LIMIT 200"""
        return [self._decode(decode_evidence, found) for (found,) in self._query(query, [_json([*map(_json, texts)])])]

    def select(self, query: str, consume: Callable[[Any], Consumed]) -> Consumed:
        """A user's own query. `consume` is given the relation while the store is open."""
        with self.reading():
            if self._shared is None:
                raise UsageError(f"{self.path} does not exist; run `gatelab replay` first.")
            return consume(self._shared.sql(query))

    def holds_run(self, evidence_id: str) -> bool:
        return bool(self._query("SELECT 1 FROM evidence WHERE id = ? AND reuse_key IS NOT NULL", [evidence_id]))

    def _query(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        with self.reading():
            return self._shared.execute(query, parameters).fetchall() if self._shared else []

    def _decode(self, decode: Callable[[str], Any], text: str) -> Any:
        try:
            return decode(text)
        except msgspec.DecodeError as error:
            raise UsageError(
                f"{self.path} holds a record that this gatelab can't read ({error}). "
                "Upgrade gatelab, or recompute it with `gatelab replay --fresh` into another --store."
            ) from error


def require_one_policy_a_version(connection: Connection) -> None:
    query = "SELECT version FROM policies GROUP BY 1 HAVING count(DISTINCT digest) > 1"
    if clash := connection.execute(query).fetchone():
        raise _reused(clash[0])


def _reused(version: str) -> UsageError:
    return UsageError(f"The store already has a policy {version!r} with other settings; give this one a new `version`.")


def _as_row(record: msgspec.Struct) -> dict[str, object]:
    if isinstance(record, Evidence):
        key = record.key if record.key and not record.failure else None
        return {"id": record.id, "reuse_key": key, "head": record.task.head, "document": record}
    if isinstance(record, Policy):
        document = structs.replace(record, mode=Mode.SHADOW)
        return {"id": record.digest, "version": record.version, "digest": record.digest, "document": document}
    # The same verdict, given again after another, must become the newest.
    moment = datetime.now(UTC) if isinstance(record, StoredVerdict) else ""
    return {**structs.asdict(record), "id": digest(record, moment)}


def _columns(connection: Connection, table: str) -> dict[str, str]:
    return {row[0]: row[1] for row in connection.execute(f"DESCRIBE {table}").fetchall()}


def _json(value: object) -> str:
    return msgspec.json.encode(value, order="deterministic").decode()
