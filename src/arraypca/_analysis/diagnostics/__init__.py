"""How far an analysis can be trusted. Each check is a function of the plain record, `Fitted`."""
