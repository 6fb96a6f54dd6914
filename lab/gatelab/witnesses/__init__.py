"""Looks for an input on which two versions of the code differ. Finding none proves nothing."""
