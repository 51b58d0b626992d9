"""What is measured of a table or job, how it is judged and how it is worded. No I/O, no clock."""
