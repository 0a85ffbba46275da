"""The numbers of a stored run: intervals, peaks and cautions, with no layout."""
