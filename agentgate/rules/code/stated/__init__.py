"""The values that a draft states, against those that the code gives: defaults, numbers and members of enums."""
