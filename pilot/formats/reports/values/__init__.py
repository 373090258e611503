"""Turns what a file holds into values: dates, numbers, and the cells of a spreadsheet."""
