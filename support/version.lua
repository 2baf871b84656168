-- The version of Flopsmith.
return "0.1.0"
