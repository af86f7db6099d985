"""Threads, processes, forks and signals share a gallery, and none waits for ever."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import facecore as fc
from marks import posix


def test_readers_and_backups_carry_on_during_a_write_and_then_see_it(path, probes, tmp_path):
    started, finish = threading.Event(), threading.Event()

    def remove_slowly(store):
        store.remove([1, 2])
        started.set()
        finish.wait(60)

    with fc.Gallery(path) as reader, ThreadPoolExecutor(1) as pool:
        writer = pool.submit(reader._session.file.write, remove_slowly)
        started.wait(60)
        assert reader.identify(probes[0]).name == "Ada"
        reader.backup(tmp_path / "bak")
        finish.set()
        writer.result()
        assert reader.identify(probes[0]).name is None
    assert "Ada" in fc.Gallery(tmp_path / "bak")


def churn(gallery, prefix, image, count=8):
    for number in range(count):
        gallery.enroll_all([(f"{prefix}{number}", image)])
        if number % 2:
            gallery.remove(f"{prefix}{number}")


@posix
def test_forks_amid_writing_threads_do_not_hang(path, probes, faces):
    with fc.Gallery(path) as gallery, ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(churn, gallery, prefix, faces.images[0], 40) for prefix in "yz"]
        seen = pool.submit(lambda: {gallery.verify("Ada", probes[0]).score for _ in range(100)})
        fork = multiprocessing.get_context("fork")
        children = [
            fork.Process(target=churn, args=(gallery, p, faces.images[0], 2)) for p in "abcdefgh"
        ]
        for child in children:
            child.start()
        assert [child.join(60) or child.exitcode for child in children] == [0] * 8
        assert ([writer.result() for writer in writers], len(seen.result())) == ([None, None], 1)
        assert len(gallery) == 3 + 8 + 2 * 20


def test_verify_racing_with_remove_answers_or_says_unknown(path, probes):
    def verify():
        try:
            return bool(gallery.verify("0", probes[0][::-1]))
        except KeyError:
            return None

    def come_and_go():
        for _ in range(30):
            gallery.enroll_all([("0", probes[0][::-1])])
            gallery.remove("0")

    with fc.Gallery(path) as gallery, ThreadPoolExecutor(1) as pool:
        writer, answers = pool.submit(come_and_go), set()
        while not writer.done():
            answers.add(verify())
    assert answers == {True, None}


@posix
def test_a_signal_handler_may_use_the_gallery_at_any_moment(path, python):
    program = """
import signal, sys, facecore as fc
gallery, images, calls = fc.Gallery(sys.argv[1]), fc.datasets.make_faces(300, 1).images, []
gallery.enroll_all(zip(map(str, range(300)), images), compare=False)
def handle(*_):
    gallery.rename(str(len(calls)), f"renamed {len(calls)}")
    calls.append(gallery.identify(images[len(calls)]).name)
    signal.setitimer(signal.ITIMER_REAL, 0.003 * (len(calls) < 60))
signal.signal(signal.SIGALRM, handle)
loaded = set(sys.modules)
signal.setitimer(signal.ITIMER_REAL, 0.003)
while len(calls) < 60:
    assert gallery.identify(images[-1], top=50).name == "299"
    gallery.set_false_accept_rate(0.01)
assert set(sys.modules) == loaded, "a handler could meet a module that is half imported"
print(calls == [f"renamed {n}" for n in range(60)])
"""
    assert python(program, path) == "True\n"


@posix
def test_ctrl_c_is_heard_while_waiting_for_a_lock(path, python):
    program = """
import os, signal, sqlite3, sys, threading, time, facecore as fc
signal.signal(signal.SIGINT, signal.default_int_handler)
gallery, other = fc.Gallery(sys.argv[1]), sqlite3.connect(sys.argv[1])
other.execute("BEGIN IMMEDIATE")
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    gallery.remove("Ada")
except KeyboardInterrupt:
    other.close()
    time.sleep(0.3)
    print("Ada" in gallery)
"""
    assert python(program, path) == "True\n"
