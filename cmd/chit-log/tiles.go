package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"

	"github.com/transparency-dev/tessera/api/layout"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/cmd/internal/serve"
)

// tileWidth is how many of a tile's hashes a tree of the given size has.
func tileWidth(id tileID, size int64) int {
	across := uint64(size) >> (layout.TileHeight * id.level)
	switch full := across / layout.TileWidth; {
	case id.index < full:
		return layout.TileWidth
	case id.index == full:
		return int(across % layout.TileWidth)
	}
	return 0
}

// hashTile gives the first width hashes of a tile. It cuts them from the tile
// as it is at size, because narrower ones are deleted and some were never written.
func (s *store) hashTile(ctx context.Context, id tileID, width int, size int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	data, err := s.ReadTile(ctx, id.level, id.index, layout.PartialTileSize(id.level, id.index, uint64(size)))
	if err != nil {
		return nil, err
	}
	if len(data) < width*tlog.HashSize {
		return nil, fmt.Errorf("tile %d/%d is cut short", id.level, id.index)
	}
	return data[:width*tlog.HashSize], nil
}

// entryTile is hashTile for a bundle of entries.
func (s *store) entryTile(ctx context.Context, id tileID, width int, size int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	data, err := s.ReadEntryBundle(ctx, id.index, layout.PartialTileSize(0, id.index, uint64(size)))
	if err != nil {
		return nil, err
	}
	entries, err := unbundle(data, width)
	end := 0
	for _, entry := range entries {
		end += 2 + len(entry)
	}
	return data[:end], err
}

// unbundle gives the first count entries of a bundle.
func unbundle(data []byte, count int) ([][]byte, error) {
	entries := make([][]byte, count)
	for i := range entries {
		if len(data) < 2 || len(data)-2 < int(binary.BigEndian.Uint16(data)) {
			return nil, errors.New("a bundle of entries is cut short")
		}
		end := 2 + int(binary.BigEndian.Uint16(data))
		entries[i], data = data[2:end], data[end:]
	}
	return entries, nil
}

func (s *server) getCheckpoint(w http.ResponseWriter, r *http.Request) {
	signed, err := s.store.checkpoint(r.Context())
	if err != nil {
		s.unavailable(w, r, err)
		return
	}
	reply(w, plainText, "no-store", signed)
}

// getTile serves c2sp.org/tlog-tiles, as far as the published checkpoint reaches.
func (s *server) getTile(w http.ResponseWriter, r *http.Request) {
	notFound := serve.Errorf(http.StatusNotFound, "not-found", "the log has no such tile")
	levelText, read := r.PathValue("level"), s.store.hashTile
	if levelText == "entries" {
		levelText, read = "0", s.store.entryTile
	}
	level, index, partial, err := layout.ParseTileLevelIndexPartial(levelText, r.PathValue("index"))
	if err != nil || r.PathValue("index") != layout.NWithSuffix(level, index, partial) {
		serve.Fail(w, notFound)
		return
	}
	head, err := s.store.head(r.Context())
	if err != nil {
		s.unavailable(w, r, err)
		return
	}
	id, width := tileID{level, index}, int(partial)
	if width == 0 {
		width = layout.TileWidth
	}
	if width > tileWidth(id, head.N) {
		serve.Fail(w, notFound)
		return
	}
	data, err := read(r.Context(), id, width, head.N)
	if err != nil {
		s.unavailable(w, r, err)
		return
	}
	reply(w, "application/octet-stream", "public, max-age=31536000, immutable", data)
}
