"""Everything that touches SQL.

Every write first locks its dataset's row, so one dataset's writes happen one after another, in any number of
processes. Every read sees one snapshot.
"""
