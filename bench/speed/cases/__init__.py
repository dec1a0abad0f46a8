"""One module for each kind of work. A case takes a `Rig`, and yields `Row`s."""
