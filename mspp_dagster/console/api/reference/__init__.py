"""What the API says about itself: OpenAPI, its page, and an example of each call."""
