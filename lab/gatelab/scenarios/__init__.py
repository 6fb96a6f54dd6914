"""Small histories written as data: read, built into real repositories, and checked against the gate."""
