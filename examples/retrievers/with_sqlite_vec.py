"""Checks drafts against sqlite-vec, an embedded vector store. It runs with no key: pip install sqlite-vec."""

import re
import sqlite3
import threading
import zlib

import sqlite_vec
from with_langchain import PAGES, scripted_verifier

from agentgate import Document, Retriever, Verifier
from agentgate.testing import FunctionModel

store = sqlite3.connect(":memory:", check_same_thread=False)
lock = threading.Lock()  # searches run in threads, several at a time
store.enable_load_extension(True)
sqlite_vec.load(store)


def embed(text):
    """Hashed words, in place of your embedding model."""
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % 256] += 1
    return sqlite_vec.serialize_float32(vector)


store.execute("CREATE VIRTUAL TABLE pages USING vec0(vector float[256], +name text, +body text)")
store.executemany(
    "INSERT INTO pages(vector, name, body) VALUES (?, ?, ?)",
    [(embed(text), name, text) for name, text in PAGES.items()],
)


def search(query):
    with lock:
        rows = store.execute("SELECT name, body FROM pages WHERE vector MATCH ? AND k = 1", [embed(query)])
        return [Document(body, id=name) for name, body in rows]


if __name__ == "__main__":
    verifier = Verifier(FunctionModel(scripted_verifier), sources=[Retriever(search)])
    for draft in ("Refunds are paid within 30 days.", "Refunds are paid within 60 days."):
        print(verifier.check_sync(draft).status, draft)
