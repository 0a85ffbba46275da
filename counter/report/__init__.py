"""Tables and pages for people, all made from run.sqlite."""
