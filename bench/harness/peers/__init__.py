"""The recognizers that Senone is compared with."""
