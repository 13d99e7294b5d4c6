"""Checks drafts against a LangChain retriever. It runs with no key."""

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from agentgate import Retriever, Verifier
from agentgate.testing import FunctionModel, call, claims_in, results_in

PAGES = {"refunds.md": "Refunds are paid within 30 days.", "shipping.md": "Parcels ship from Leeds."}


class Keywords(BaseRetriever):
    """In place of your own, such as `vector_store.as_retriever()`."""

    def _get_relevant_documents(self, query, *, run_manager):
        found = {name: text for name, text in PAGES.items() if set(text.split()) & set(query.split())}
        return [Document(text, metadata={"source": name}) for name, text in found.items()]


def scripted_verifier(request):
    """Stands in for a model. It passes each claim on what a search finds, and the gate checks the figures."""
    claims, results = claims_in(request), results_in(request)
    if not results:
        return [call("search", query=claim.text) for claim in claims]
    verdicts = [{"claim_id": claim.id, "verdict": "PASS", "quotes": results[: len(claims)]} for claim in claims]
    return call("submit_verdicts", verdicts=verdicts)


if __name__ == "__main__":
    verifier = Verifier(FunctionModel(scripted_verifier), sources=[Retriever(Keywords().ainvoke)])
    for draft in ("Refunds are paid within 30 days.", "Refunds are paid within 60 days."):
        print(verifier.check_sync(draft).status, draft)
