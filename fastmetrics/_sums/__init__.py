"""What a table keeps of its rows: three kinds of sums, all of which add."""
