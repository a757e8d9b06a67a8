"""Networks that read events in order: GRU4Rec and SASRec."""
