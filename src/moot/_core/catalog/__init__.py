"""What is known of a store's boards without opening them."""
