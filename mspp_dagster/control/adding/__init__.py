"""`mspp add`: from a delivered file to its dataset's entry in the model."""
