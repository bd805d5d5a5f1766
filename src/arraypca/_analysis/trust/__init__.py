"""How far an analysis can be trusted. The mathematics is the core's; here it meets labels and random draws."""
