"""The VERIFY step: from a draft to a verdict on each of its claims. Read it in this order.

verification   runs the step: rules, then whole-document checks, then the model, cheapest first
plan           lists the draft's claims, from the rules, the Drafter's log and the bare sentences
memory         says what the verdicts on earlier drafts mean for this one
matching       says which sentence of a revision is which sentence of an earlier draft
dispatch       sends the open claims to the Verifier, in concurrent batches
passages       picks the source text for a batch's first message
lookups        gives the model its tools for definitions and locked versions
batch          holds one batch's questions, and the verdicts that wait for a second reading
verdicts       decides which submitted verdicts count
evidence       finds a verdict's quotes in the Verifier's own receipts
steps          checks that the quotes and steps account for each fact of the claim
rows           says what a query adds to the rows that a verdict quotes

`plan`, `memory`, `matching`, `verdicts`, `evidence`, `steps` and `rows` are pure: they have no I/O, clock or model.
"""
