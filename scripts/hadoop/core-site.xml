<?xml version="1.0" encoding="UTF-8"?>
<!-- The defaults mean the local runner, but `hadoop fs` fails if this file is missing. -->
<configuration/>
