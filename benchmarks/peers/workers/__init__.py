"""Each worker runs in its contestant's own environment, so these files must also suit Python 3.10 and pandas 2."""
