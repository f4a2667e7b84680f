"""The application: users' files in, ranked lists and reviews out. The library never imports it."""
