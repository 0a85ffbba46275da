"""run.sqlite: the record of a run, from which every table is made."""
