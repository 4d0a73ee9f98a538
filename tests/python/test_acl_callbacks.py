"""`import acl`: threads, callbacks, and the end of the interpreter."""

import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import acl
from harness.pyacl import DEVICE_TO_HOST, ok, own_context, run_python

BLOCK = 1


class Recorder:
    def __init__(self, seen):
        self.seen = seen

    def record(self, args):
        self.seen.append((args, threading.get_ident(), acl.rt.get_device()))


@pytest.fixture
def context():
    with own_context() as context:
        yield context


@pytest.fixture
def stream(context):
    stream = ok(acl.rt.create_stream())
    yield stream
    ok(acl.rt.destroy_stream(stream))


@pytest.fixture
def reporter(context, stream):
    done = threading.Event()

    def process(args):
        ok(acl.rt.set_context(args[0]))
        while not done.is_set():
            acl.rt.process_report(10)

    thread = ok(acl.util.start_thread(process, [context]))
    ok(acl.rt.subscribe_report(thread, stream))
    yield thread
    done.set()
    ok(acl.util.stop_thread(thread))
    ok(acl.rt.unsubscribe_report(thread, stream))


def test_callbacks_run_in_order_on_the_reporting_thread_while_another_waits(stream, reporter):
    seen = []
    for number in range(50):
        ok(acl.rt.launch_callback(Recorder(seen).record, [number, "x"], BLOCK, stream))
    ok(acl.rt.synchronize_stream(stream))
    assert seen == [([number, "x"], reporter, (0, 0)) for number in range(50)]


def test_a_callback_is_held_until_it_has_run_and_no_longer(stream, reporter):
    gate, recorder = threading.Event(), Recorder([])
    watched = weakref.ref(recorder)
    ok(acl.rt.launch_callback(gate.wait, None, BLOCK, stream))
    ok(acl.rt.launch_callback(recorder.record, [], BLOCK, stream))
    del recorder
    assert watched() is not None
    gate.set()
    ok(acl.rt.synchronize_stream(stream))
    assert watched() is None


def test_a_refused_callback_is_let_go(stream):
    recorder = Recorder([])
    watched = weakref.ref(recorder)
    assert acl.rt.launch_callback(recorder.record, [], BLOCK, stream) != 0
    del recorder
    assert watched() is None


def test_an_exception_is_printed_and_the_stream_carries_on(stream, reporter, capsys):
    seen = []
    ok(acl.rt.launch_callback(lambda _: 1 / 0, [], BLOCK, stream))
    ok(acl.rt.launch_callback(sys.exit, 3, BLOCK, stream))
    ok(acl.rt.launch_callback(seen.append, "next", BLOCK, stream))
    ok(acl.rt.synchronize_stream(stream))
    assert seen == ["next"]
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_a_captured_host_function_runs_at_every_replay(stream):
    seen = []
    ok(acl.mdl.ri_capture_begin(stream, 0))
    ok(acl.rt.launch_host_func(stream, seen.append, "again"))
    model = ok(acl.mdl.ri_capture_end(stream))
    for _ in range(3):
        ok(acl.mdl.ri_execute_async(model, stream))
    ok(acl.rt.synchronize_stream(stream))
    assert seen == ["again"] * 3
    (lane,) = ok(acl.mdl.ri_get_streams(model))
    assert len(ok(acl.mdl.ri_get_tasks_by_stream(lane))) == 1
    ok(acl.mdl.ri_destroy(model))


def test_a_registered_callback_gets_c_arguments_and_its_object(context):
    seen = []
    ok(acl.rt.reg_stream_state_callback("test", lambda *arguments: seen.append(arguments), {"mine": 1}))
    stream = ok(acl.rt.create_stream())
    ok(acl.rt.destroy_stream(stream))
    ok(acl.rt.reg_stream_state_callback("test", None, None))
    assert seen == [(stream, 1, {"mine": 1}), (stream, 2, {"mine": 1})]


def test_unregistering_finds_an_equal_bound_method(context):
    recorder = Recorder([])
    ok(acl.rt.exception_info_callback_register(recorder.record))
    ok(acl.rt.exception_info_callback_unregister(recorder.record))


def test_each_thread_has_its_own_context(context):
    def work(value):
        with own_context():
            device, result = ok(acl.rt.malloc(64, 0)), bytearray(64)
            ok(acl.rt.memset(device, 64, value, 64))
            ok(acl.rt.memcpy(acl.util.bytes_to_ptr(result), 64, device, 64, DEVICE_TO_HOST))
            ok(acl.rt.free(device))
            return set(result)

    with ThreadPoolExecutor(4) as pool:
        assert pool.submit(acl.rt.get_context).result() == (0, 107002)
        assert list(pool.map(work, range(40))) == [{value} for value in range(40)]
    assert acl.rt.get_context() == (context, 0)


def test_thread_ids_stay_distinct_until_they_are_stopped():
    finished = threading.Semaphore(0)
    threads = []
    for _ in range(8):
        threads.append(ok(acl.util.start_thread(finished.release, 1)))
        finished.acquire()
    assert len(set(threads)) == 8
    assert [acl.util.stop_thread(thread) for thread in threads] == [0] * 8
    assert acl.util.stop_thread(threads[0]) != 0


CLIENT = """
    import atexit, os, time, acl

    class Client:
        def __init__(self):
            acl.init()
            self.context, _ = acl.rt.create_context(0)
            self.stream, _ = acl.rt.create_stream()
            self.memory, _ = acl.rt.malloc(64, 0)
            self.buffer = acl.create_data_buffer(self.memory, 64)

        def report(self):
            self.thread, _ = acl.util.start_thread(process, self.context)
            acl.rt.subscribe_report(self.thread, self.stream)

    def process(context):
        acl.rt.set_context(context)
        while True:
            acl.rt.process_report(5)
"""


@pytest.mark.parametrize("ending", ["", "acl.finalize()", "atexit.register(acl.finalize)", "client.me = client"])
def test_calls_from_del_at_exit(ending):
    script = f"""{CLIENT}
    def release(self):
        codes = acl.destroy_data_buffer(self.buffer), acl.rt.free(self.memory), acl.rt.destroy_stream(self.stream)
        os.write(1, repr([type(code) for code in (*codes, acl.finalize())] == [int] * 4).encode())

    Client.__del__ = release
    client = Client()
    {ending}
    """
    done = run_python(script=script)
    assert (done.returncode, done.stdout, done.stderr) == (0, "True", "")


def test_stopping_a_thread_from_del_at_exit_does_not_hang():
    script = """
        import os, time, acl
        class Client:
            def __del__(self):
                os.write(1, b"%d" % acl.util.stop_thread(self.thread))
        client = Client()
        client.thread, _ = acl.util.start_thread(time.sleep, 1000)
    """
    done = run_python(script=script)
    assert (done.returncode, done.stdout, done.stderr) == (0, "0", "")


def test_exit_with_callbacks_in_flight_and_a_thread_never_joined():
    script = f"""{CLIENT}
    def slowly(text):
        time.sleep(0.01)
        os.write(1, text)

    client = Client()
    client.report()
    for _ in range(5):
        acl.rt.launch_callback(slowly, b".", 1, client.stream)
    """
    done = run_python(script=script)
    assert (done.returncode, done.stdout, done.stderr) == (0, ".....", "")


@pytest.mark.parametrize(
    "launch",
    [
        "for _ in range(3): acl.rt.launch_host_func(client.stream, endless, None)",
        "client.report(); acl.rt.launch_callback(endless, None, 1, client.stream)",
        "acl.rt.set_exception_info_callback(endless); acl.rt.memset_async(client.memory, 999, 0, 999, client.stream)",
    ],
)
@pytest.mark.parametrize("ending", ["time.sleep(0.3)", "acl.rt.synchronize_stream_with_timeout(client.stream, 300)"])
def test_exit_while_a_callback_runs(launch, ending):
    script = f"""{CLIENT}
    import sys, threading, types
    started = threading.Event()

    # Its own globals, so that the running callback does not keep this module's objects from being deleted.
    scope = {{"started": started, "time": time}}
    exec("def endless(_):\\n started.set()\\n while True: time.sleep(0.01)", scope)
    endless = scope["endless"]

    client = Client()

    class Slow:
        def __del__(self, time=time, acl=acl, os=os, client=client):
            {ending}
            os.write(1, b"deleted")

    {launch}
    started.wait()
    sys.modules["kept"] = types.ModuleType("kept")
    sys.modules["kept"].slow = Slow()
    sys.exit(5)
    """
    done = run_python(script=script)
    assert (done.returncode, done.stdout, done.stderr) == (5, "deleted", "")


def test_a_final_text_length_is_optional():
    stamp = acl.prof.create_stamp()
    assert acl.prof.set_stamp_trace_message(stamp, "load") == 0
    assert acl.prof.set_stamp_trace_message(stamp, "x" * 500) != 0
    assert acl.prof.set_stamp_trace_message(stamp, "x" * 500, 4) == 0
    acl.prof.destroy_stamp(stamp)
