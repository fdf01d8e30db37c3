"""What a metric is, the three kinds of sums that one can rest on, and those that are built in."""
