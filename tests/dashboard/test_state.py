"""The workbench, the queue and the rules of access, without a browser."""

import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import admixlab as al
from admixlab.runtime import progress
from admixlab.runtime.errors import Setting
from admixlab_dashboard import Workbench
from admixlab_dashboard.formatting import bare_names, message_of
from admixlab_dashboard.server import visitors
from admixlab_dashboard.state import files
from admixlab_dashboard.state.jobs import Job, Queue, explained
from admixlab_dashboard.state.result import Result
from admixlab_dashboard.widgets.form import Form


def ignore():
    pass


def test_only_what_a_setting_affects_is_recomputed(run, simulation, monkeypatch):
    calls = []
    for name in ("scan", "heritability"):
        real = getattr(al, name)

        def counted(*arguments, name=name, real=real, **options):
            calls.append(name)
            return real(*arguments, **options)

        monkeypatch.setitem(vars(al), name, counted)
    state = Workbench(run, pheno=simulation.traits)
    first = state.scan, state.heritability

    state.scan_settings.risk = [3]
    state.h2_settings.fstc = 0.3
    second = state.scan, state.heritability
    assert calls == ["scan", "heritability"]
    assert second[0].genome_lod != first[0].genome_lod
    assert second[1].h2 == pytest.approx(al.heritability(run, simulation.traits["trait"], fstc=0.3).h2)

    calls.clear()
    state.scan_trait = "trait"
    assert state.scan.trait == "trait" and state.heritability.fstc == 0.3
    assert calls == ["scan"]


def test_a_superseded_result_is_never_shown_as_current():
    asked, gate = [1], threading.Event()
    result = Result("", lambda value: gate.wait() and value, lambda: (asked[0],), ignore)
    assert result.request() is None and result.stale
    asked[0] = 2
    result.request()
    gate.set()
    assert result.get() == 2 and not result.stale


def test_a_bad_trait_file_fails_the_scan_until_it_is_mended(run, tmp_path):
    state = Workbench(run, pheno=str(tmp_path / "absent.tsv"))
    with pytest.raises(al.InputError, match=r"absent\.tsv"):
        state.scan  # noqa: B018
    state.pheno = None
    assert state.scan.trait == "status"


def test_the_queue_is_bounded_and_a_waiting_job_can_leave():
    queue, gate, ran = Queue(at_once=1, waiting=2), threading.Event(), []

    def job(number):
        return Job("", lambda _: gate.wait() and ran.append(number), ignore)

    jobs = [queue.submit(job(number)) for number in range(3)]
    with pytest.raises(al.InputError, match="already has 3 jobs"):
        queue.submit(job(3))
    queue.cancel(jobs[1])
    jobs[1].finished.wait()
    jobs.append(queue.submit(job(4)))
    gate.set()
    for each in jobs:
        each.finished.wait()
    assert ran == [0, 2, 4]


def test_a_result_that_finds_the_queue_full_says_so():
    result = Result("", lambda: 1, lambda: (), ignore, Queue(at_once=0, waiting=0))
    assert result.request() is None and "Try again" in str(result.error)


def test_messages_name_fields_and_leave_other_text_alone():
    error = al.InputError(["Cannot read a--map. Give ", Setting("trait"), " or ", Setting("burn_in", 5), "."])
    assert message_of(explained(error)) == "Cannot read a--map. Give “Traits” or “Burn-in” set to 5."


def test_a_guest_cannot_reach_the_server_or_gain_the_tokens_rights(run, tmp_path):
    server = visitors.Visitors()
    server.opening = Workbench(run).data
    guest = server.receive("chosen-by-the-browser", "wrong é")
    assert guest.key != "chosen-by-the-browser" and server.receive(guest.key, "") is guest
    assert guest.bench.run is None and guest.bench.others() == []
    with pytest.raises(al.InputError, match="token"):
        guest.bench.files.browse(str(tmp_path))

    owner = server.receive(guest.key, server.token)
    assert owner.trusted and owner.bench.run is run and server.receive(owner.key, "") is owner
    assert not server.receive(guest.key, "").trusted


def test_forms_have_no_field_in_which_to_type_a_path():
    assert "risk_ancestry" not in [field.name for field in Form(Workbench().inputs.simulation).fields]


def test_guests_are_bounded_in_number_memory_and_size(run, monkeypatch):
    monkeypatch.setattr(visitors, "MOST_GUESTS", 2)
    server = visitors.Visitors()
    left, stays = server.receive("", ""), server.receive("", "")
    stays.bench.subscribe(ignore)
    server.receive("", "").bench.subscribe(ignore)
    with pytest.raises(al.InputError, match="busy"):
        server.receive(left.key, "")
    assert server.receive("", server.token).trusted

    bench = stays.bench
    bench.settings.draws = 1_000_000
    bench.start()
    assert "limit without the server's token" in str(bench.error)
    bench.settings.draws = 1
    bench.inputs.kind, bench.inputs.simulation.people, bench.planning.trials.cases = (
        "simulation",
        10**5,
        10**5,
    )
    bench.planning.ask("trials")
    for name in ("loaded", "trials"):
        with pytest.raises(al.InputError, match="genotypes, and the limit"):
            bench.results[name].get()
    bench.open(run)
    monkeypatch.setattr(visitors, "GUESTS_MEMORY", bench.held_bytes)
    bench.start()
    assert "already holds" in str(bench.error) and not bench.running


def test_uploads_stay_in_their_folder_and_under_the_limit(monkeypatch):
    monkeypatch.setattr(files, "UPLOAD_LIMIT", 10)
    own = files.Files(trusted=False)
    own.receive("a.txt", b"123", first=True, last=True)
    own.receive("../../b.txt", b"123", first=True, last=True)
    assert len({path.parent for path in own.uploaded.values()}) == 1
    assert bare_names(str(own.uploaded["a.txt"])) == "a.txt"

    own.receive("c.txt", b"123", first=True, last=False)
    with pytest.raises(al.InputError, match="limit"):
        own.receive("c.txt", b"123", first=False, last=True)
    assert "c.txt" not in own.choices()


def test_a_file_uploaded_again_dates_what_was_read_from_it(cohort):
    state = Workbench()

    def upload(*names):
        for name in names:
            state.files.receive(name, (cohort / name).read_bytes(), first=True, last=True)
        state.take_uploads()

    upload(*(path.name for path in cohort.iterdir()))
    path = state.files.choices()
    files = {"genotypes": [path["cohort.bed"]], "ref": [path["cohort.ref.bed"]]}
    state.inputs.param.update(kind="genotypes", labels=path["cohort.labels.tsv"], **files)
    state.settings.param.update(chains=1, burn_in=0, draws=1)
    for name, dated in [("cohort.bim", True), ("cohort.pheno.tsv", False), ("cohort.labels.tsv", True)]:
        state.planning.ask("panel")
        state.results["panel"].get()
        state.start()
        state.wait()
        upload(name)
        assert (state.out_of_date == ["data"]) == state.planning.out_of_date("panel") == dated


def test_every_job_holds_blas_to_one_thread():
    """Each job has a thread of its own, and more BLAS threads would change the last digits of its result."""
    seen = []

    def look(_):
        seen.extend(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        for _ in range(2):
            Queue(at_once=1, waiting=0).submit(Job("Looking", look, ignore)).finished.wait()
    assert set(seen) == {1}


def test_draining_a_queue_ends_its_running_and_waiting_jobs():
    def for_ever(_):
        while True:
            progress.report("Working", 0, 1)
            time.sleep(0.01)

    queue = Queue(at_once=1, waiting=1)
    jobs = [queue.submit(Job("Working", for_ever, lambda: None)) for _ in range(2)]
    queue.drain()
    assert all(job.finished.wait(60) and job.error is None for job in jobs)
