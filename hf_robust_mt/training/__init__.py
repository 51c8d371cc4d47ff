"""Recipes, batching, the noising collator and the trainer."""
