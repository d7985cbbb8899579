"""Who is arriving, and what their recruiting platform says of them."""
