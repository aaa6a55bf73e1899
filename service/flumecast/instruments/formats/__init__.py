"""What each instrument's header says about the table below it: one file a maker."""
