"""`ccicl judge`: sorts new images or clips by folders of OK and reject examples."""
