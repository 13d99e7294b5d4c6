"""Checks drafts against Qdrant, embedded in this process. It runs with no key: pip install qdrant-client."""

import re
import zlib

from qdrant_client import QdrantClient, models
from with_langchain import PAGES, scripted_verifier

from agentgate import Document, Retriever, Verifier
from agentgate.testing import FunctionModel


def embed(text):
    """Hashed words, in place of your embedding model."""
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % 256] += 1
    return vector


store = QdrantClient(":memory:")
store.create_collection("pages", models.VectorParams(size=256, distance=models.Distance.COSINE))
for number, (name, text) in enumerate(PAGES.items()):
    store.upsert("pages", [models.PointStruct(id=number, vector=embed(text), payload={"name": name, "text": text})])


def search(query):
    hits = store.query_points("pages", embed(query), limit=1).points
    return [Document(hit.payload["text"], id=hit.payload["name"]) for hit in hits]


if __name__ == "__main__":
    verifier = Verifier(FunctionModel(scripted_verifier), sources=[Retriever(search)])
    for draft in ("Refunds are paid within 30 days.", "Refunds are paid within 60 days."):
        print(verifier.check_sync(draft).status, draft)
