"""Reads the entries in ops/ and writes the C++ tables, inner loops, type stubs and source index."""
