"""Records, the state machine and FAIL memory. No I/O, clock or vendor."""
