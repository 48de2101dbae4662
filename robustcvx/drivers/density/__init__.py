"""Tests of the rows' density along one direction, and the search for such directions."""
