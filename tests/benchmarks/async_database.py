"""Outcomes beside plain pytest's on a project with async SQLAlchemy: with no cache, and again after one more test."""

import json

from benchmarks.harness import GATELAB, environment, new_repository, print_table, timed

FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\nasyncio_mode = auto\nasyncio_default_fixture_loop_scope = module\nasyncio_default_test_loop_scope = module\n",
    "bank.py": """\
from sqlalchemy import delete, func, select
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    pass


class Entry(Base):
    __tablename__ = "entries"
    id: Mapped[int] = mapped_column(primary_key=True)
    account: Mapped[str]
    cents: Mapped[int]


async def balance(session, account):
    return await session.scalar(select(func.sum(Entry.cents)).where(Entry.account == account)) or 0


async def deposit(session, account, cents):
    if cents <= 0:
        raise ValueError(cents)
    session.add(Entry(account=account, cents=cents))
    await session.commit()


async def withdraw(session, account, cents):
    if await balance(session, account) < cents + 10:
        return False
    session.add(Entry(account=account, cents=-cents - 10))
    await session.commit()
    return True


async def close(session, account):
    await session.execute(delete(Entry).where(Entry.account == account))
    await session.commit()
""",
    "conftest.py": """\
import pytest
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

import bank


async def opened(url):
    engine = create_async_engine(url)
    async with engine.begin() as connection:
        await connection.run_sync(bank.Base.metadata.create_all)
    return engine


@pytest.fixture
async def session(tmp_path):
    engine = await opened(f"sqlite+aiosqlite:///{tmp_path}/bank.db")
    async with AsyncSession(engine) as session:
        yield session
    await engine.dispose()


@pytest.fixture(scope="module")
async def shared():
    engine = await opened("sqlite+aiosqlite://")
    async with AsyncSession(engine) as session:
        yield session
    await engine.dispose()
""",
    "test_alone.py": """\
import pytest

import bank


async def test_a_new_account_is_empty(session):
    assert await bank.balance(session, "a") == 0


async def test_nothing_is_no_deposit(session):
    with pytest.raises(ValueError):
        await bank.deposit(session, "a", 0)


async def test_no_overdraft(session):
    assert not await bank.withdraw(session, "a", 5)
""",
    "test_steps.py": """\
from sqlalchemy import text

import bank


async def test_pay_in_and_out(shared):
    await bank.deposit(shared, "a", 100)
    await bank.withdraw(shared, "a", 20)


async def test_both_are_stored(shared):
    assert list(await shared.scalars(text("select cents from entries"))) == [100, -30]


async def test_close(shared):
    await bank.close(shared, "a")


async def test_nothing_is_left(shared):
    assert await shared.scalar(text("select count(*) from entries")) == 0
""",
}
ONE_MORE_TEST = """

async def test_the_last_cent(session):
    await bank.deposit(session, "a", 11)
    assert await bank.withdraw(session, "a", 1)
"""


def agreement(work, options):
    python = environment(work / "env-async", ["pytest", "pytest-asyncio", "sqlalchemy[asyncio]", "aiosqlite"])
    folder, rows = new_repository(work / "bank", FILES), []
    for title, addition in (("Cold", ""), ("After adding one test", ONE_MORE_TEST)):
        with (folder / "test_alone.py").open("a") as file:
            file.write(addition)
        command = "mutate", "bank.py", "--python", python, "--jobs", 1, "--audit", options.sample // 2, "--json"
        found = json.loads(timed(*GATELAB, *command, cwd=folder, check=False)[1].stdout)
        rows.append((title, len(found["mutants"]), found["audit"]["checked"], len(found["audit"]["disagreements"])))
    print_table("An async database, beside plain pytest", ["Run", "Mutants", "Checked", "Disagreements"], rows)
