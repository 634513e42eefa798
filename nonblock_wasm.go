package chit

const nonBlocking = 0
