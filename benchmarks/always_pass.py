"""How much code alone stops: a verifier that quotes the whole source and says PASS, whatever the claim.

Usage: python -m benchmarks.always_pass GOLDEN.jsonl...
"""

import sys

from agentgate import Verdict, Verifier, evals


class AlwaysPass(Verifier):
    async def judge(self, draft, claims, tools):
        source = (await tools.call("read_file", path="source.txt")).text.partition("\n")[2]
        return [Verdict(claim_id=claim.id, verdict="PASS", quotes=(source,)) for claim in claims]


def main(paths):
    for path in paths:
        card = evals.score_verifier_sync(AlwaysPass(), evals.read_golden_set(path))
        print(
            f"{path}: {card.rows} rows, {card.errors} errors; {1 - card.false_fail_rate:.1%} of supported claims pass, "
            f"{1 - card.false_pass_rate:.1%} of unsupported ones are stopped; "
            f"balanced accuracy {card.balanced_accuracy:.1%}"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
