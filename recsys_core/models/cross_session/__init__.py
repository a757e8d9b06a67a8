"""Models that read several sessions and predict a purchase made outside them."""
