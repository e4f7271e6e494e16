package main

// The image has no certificate files. These roots serve only where the system has none.
import _ "golang.org/x/crypto/x509roots/fallback"
