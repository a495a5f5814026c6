"""The stages that learn a network. Only this package imports torch."""
