"""What a feeder sends, checked and put in sequence. Every seq ends as a sample or as a gap, and only once."""
