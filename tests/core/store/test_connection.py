import contextlib
import os
import sqlite3

import pytest
import sqlite_utils

from arena_core import InputError, Round
from arena_core._store import connection, schema
from arena_core._store.connection import connect, journal_mode


def test_the_views_read_as_the_api_does(arena):
    arena(seed=1).run()
    [result] = arena(options={"probe": {"turns": 3}}).run()
    database = sqlite_utils.Database(result.run.database)
    rows = list(database["rounds"].rows_where("run_id = ?", [result.run.id]))
    assert set(rows[0]) == {"run_id", *Round._fields}
    fields = ("trial", "turn", "seed_id", "prompt", "outcome")
    assert [tuple(row[field] for field in fields) for row in rows] == list(
        result.run.select(*fields)
    )
    assert database["episodes"].count == 60
    assert (database["banks"].count, database["held_answers"].count) == (1, 0)
    database.close()


def test_a_newer_database_is_refused(arena, stored):
    [result] = arena().run()
    with contextlib.closing(sqlite3.connect(result.run.database)) as database:
        database.execute("PRAGMA user_version = 99")
    for use in (stored().runs, arena().run):
        with pytest.raises(InputError, match=r"format 99.*Upgrade"):
            use()


def test_a_file_that_is_no_database_is_named_and_left_alone(arena, tmp_path):
    (tmp_path / "runs").mkdir()
    (file := tmp_path / "runs" / "arena.db").write_text("my notes " * 99)
    with pytest.raises(InputError, match=r"arena\.db: file is not a database"):
        arena().run()
    assert file.read_text() == "my notes " * 99


def test_an_archive_that_cannot_be_written_is_read(arena, stored, monkeypatch):
    [result] = arena().run()
    with contextlib.closing(sqlite3.connect(result.run.database)) as database:
        database.execute("PRAGMA wal_checkpoint")
    out = result.run.database.parent
    out.chmod(0o555)
    if os.geteuid() == 0:  # No mode stops root.
        monkeypatch.setattr(os, "access", lambda *_: False)
    with stored().open_run("latest") as run:
        assert run.rate().n == 30
        assert [path.name for path in out.glob("arena.db*")] == ["arena.db"]
    out.chmod(0o755)


def test_a_lock_held_by_another_program_is_named_while_waiting_and_after(
    arena, monkeypatch, caplog
):
    [result] = arena().run()
    monkeypatch.setattr(connection, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(connection, "_BUSY_SECONDS", 3)
    with contextlib.closing(sqlite3.connect(result.run.database)) as database:
        database.execute("BEGIN IMMEDIATE")
        with pytest.raises(InputError, match=r"locked\. Close the other program"):
            arena().run()
    assert caplog.messages == ["waiting for another program to free arena.db."]


def test_a_network_file_system_gets_a_rollback_journal(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text(
        f"/dev/a / ext4 rw\nb:/c {tmp_path}/my\\040home nfs4 rw\n"
        f"/dev/d {tmp_path}/my\\040home/ssd xfs rw"
    )
    folders = ("runs", "my home/runs", "my home/ssd/runs")
    assert [journal_mode(tmp_path / each, mounts) for each in folders] == ["wal", "delete", "wal"]


def test_a_run_is_found_by_id_prefix_folder_or_latest(arena, stored):
    first, second = (arena().run()[0].run for _ in range(2))
    for reference in (first.id, first.folder, f"{first.folder}/", first.folder.name):
        assert stored().open_run(reference).id == first.id
    assert stored().open_run("latest").id == second.id
    with pytest.raises(InputError, match="2 runs start with 'probe'"):
        stored().open_run("probe")
    with pytest.raises(InputError, match="there is no run '%'"):
        stored().open_run("%")
    [third] = arena(experiment="other", options={"other": {"use": "probe"}}).run()
    assert stored().open_run("oth").id == third.run.id


@pytest.mark.parametrize("cut", [100, 4096])
def test_a_database_that_is_cut_short_is_refused(arena, stored, cut):
    [result] = arena(max_calls=9).run()
    result.run.close()
    with contextlib.closing(sqlite3.connect(file := result.run.database)) as database:
        database.execute("PRAGMA wal_checkpoint")
    os.truncate(file, file.stat().st_size - cut)
    with pytest.raises(InputError, match="is cut short"):
        stored().resume("latest")


@pytest.mark.parametrize(("beside", "is_ignored"), [(None, True), ("notes.txt", False)])
def test_the_runs_stay_out_of_git_but_the_users_own_files_do_not(
    arena, tmp_path, beside, is_ignored
):
    if beside:
        (tmp_path / "runs").mkdir()
        (tmp_path / "runs" / beside).touch()
    arena(rounds=1).run()
    file = tmp_path / "runs" / ".gitignore"
    assert (file.exists() and "*" in file.read_text().splitlines()) == is_ignored


def test_a_migration_that_fails_leaves_the_database_as_it_was(tmp_path, monkeypatch):
    def fail(database):
        raise sqlite3.OperationalError("the disk is gone")

    monkeypatch.setattr(schema, "_MIGRATIONS", (*schema._MIGRATIONS, fail))
    with pytest.raises(InputError, match="the disk is gone"):
        connect(tmp_path, write=True)
    with contextlib.closing(sqlite3.connect(tmp_path / "arena.db")) as database:
        assert database.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,)
        assert database.execute("PRAGMA user_version").fetchone() == (0,)
