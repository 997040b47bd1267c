"""Set the dependence between edges so that promises about whole journeys come true."""
