"""Protection of the text that a human translator would copy: rare names, symbols, addresses, codes and numbers."""
