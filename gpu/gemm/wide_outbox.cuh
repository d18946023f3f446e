// How a linear epilogue's outputs leave a wide kernel. A warpgroup lays them out in shared memory and goes on to
// its next tile, and a warp that does nothing else has the copy engine store them: that engine keeps its caller
// waiting.
#pragma once

#include "gemm/wide_form.cuh"
#include "gemm/wide_linear.cuh"

// Two pieces fit in a warp's scratch. Any others wait in registers for a second round, or where the chains need
// those registers, borrow the tile's last stage.
template <class F>
struct Outbox {
    using Tile = typename F::Tile;
    using Epilogue = LinearEpilogue<Tile::N, !F::SCALED>;
    using Rows = PackedRows<Tile::N>;
    static constexpr int GROUPS = Tile::ROWS / 64;
    static constexpr int OWN_PIECES = SCRATCH_BYTES / PIECE_BYTES;
    static constexpr bool OVERFLOWS = F::EPILOGUES == Epilogues::LINEAR && Rows::PIECES > OWN_PIECES;
    static constexpr bool DEFERS = OVERFLOWS && F::PROMOTION == Promotion::NONE;
    static constexpr bool BORROWS = OVERFLOWS && !DEFERS;
    static_assert(Rows::PIECES <= 2 * OWN_PIECES && 8 + 16 * GROUPS <= OUTBOX_BYTES);
    static_assert(!BORROWS || Tile::N >= Tile::ROWS);
    static_assert(Rows::PIECES <= Tile::SLOTS && PIECE_BYTES == 16 * STAGE_K_BYTES);

    uint32_t base;
    int group, warp;
    uint32_t phase;
    int rounds_left;
    bool has_rows;
    Rows rows;

    __device__ __forceinline__ void initialise() {
        initialise_barrier(last_stage_read(), Tile::CONSUMER_WARPS);
        for (group = 0; group < GROUPS; group++) {
            initialise_barrier(ready(), 32);
            initialise_barrier(filled(), 128);
        }
    }

    // For every tile, each warp that multiplies opens and posts. Between the two, its scratch holds its Epilogue.
    __device__ __forceinline__ void open(const Ring &ring) {
        flush(ring);
        if (BORROWS && elect_one())
            arrive_at(last_stage_read());
        await_barrier(ready(), phase);
    }

    __device__ __forceinline__ void post(bool with_rows, const Ring &ring) {
        has_rows = with_rows;
        if (DEFERS) {
            rounds_left = 2;
            return;
        }
        stage(0, ring);
        if (BORROWS) {
            await_barrier(last_stage_read(), phase);
            stage(1, ring);
        }
        close();
    }

    __device__ __forceinline__ void try_round(const Ring &ring) {
        if (DEFERS && rounds_left && __all_sync(~0U, has_passed(ready(), phase)))
            send_round(ring);
    }

    __device__ __forceinline__ void flush(const Ring &ring) {
#pragma unroll 1
        while (DEFERS && rounds_left) {
            await_barrier(ready(), phase);
            send_round(ring);
        }
    }

    // A box would also write the rows that follow an expert's.
    static __device__ __forceinline__ bool takes(const Job &job, const WideMaps &maps, const Place &place,
                                                 int row) {
        return maps.has_d & (row + (job.experts.count ? 15 : 0) < place.end_row);
    }

    static __device__ __forceinline__ int pieces(const Place &place) {
        return F::HALVES && place.is_half ? Rows::PIECES / 2 : Rows::PIECES;
    }

    __device__ __forceinline__ void await_warpgroup() const {
        asm volatile("bar.sync %0, 128;" ::"r"(1 + group) : "memory");
    }

    // Nothing follows a block's last tile that could hide its stores, so each piece leaves as soon as it is
    // finished. It lies where the warp's rows of A did, with which the whole warpgroup must be done.
    __device__ __forceinline__ void store_last(const Job &job, const WideMaps &maps, const Place &place,
                                               const Epilogue &epilogue, float (&total)[Tile::SUMS]) {
        Rows packed;
        rows = {}; // or the compiler would keep the last tile's in registers all through the loop over K
#pragma unroll
        for (int piece = 0; piece < Rows::PIECES; piece++) {
            if (piece >= pieces(place))
                return;
            uint32_t at = base + Tile::offset(piece, false) + warp * PIECE_BYTES;
            epilogue.finish(job, total, packed, piece, piece + 1);
            packed.stage(piece, at);
            fence_async_proxy();
            __syncwarp();
            if (elect_one())
                store_box(maps.d, 2 * (place.col + Rows::first_col(piece)), place.row + 16 * warp, at);
            __syncwarp();
        }
    }

    // By a whole warp, for one warpgroup.
    __device__ __forceinline__ void store_tiles(const Job &job, const WideMaps &maps, const Raster &raster,
                                                Ring &ring, uint8_t *shared) {
        int stages = stage_count(job, job.whole);
        ring.find_partner();
        await_start(ring.blocks);
        await_previous_kernel();
        typename F::Tour tour(job, raster);
        for (Place place; tour.next(&place);) {
            Epilogue::template load<4>(job, place.product(job), place.row + 64 * group, place.col,
                                       shared + 4 * group * SCRATCH_BYTES);
            ring.slot = (ring.slot + stages) % Tile::SLOTS;
            bool is_last = tour.is_surely_over();
            await_round();
            if (BORROWS) {
                if (!is_last)
                    store_half(job, maps, place, 1, ring, false);
                for (int i = 0; i < 4 && stages > 0; i++)
                    ring.release(ring.previous_slot(), F::SCALED);
            }
            if (!is_last)
                store_half(job, maps, place, 0, ring, true);
            if (DEFERS) {
                await_round();
                if (!is_last)
                    store_half(job, maps, place, 1, ring, true);
            }
        }
    }

  private:
    __device__ __forceinline__ uint32_t last_stage_read() const {
        return base + Tile::OUTBOX_AT;
    }

    __device__ __forceinline__ uint32_t ready() const {
        return last_stage_read() + 8 + 16 * group;
    }

    __device__ __forceinline__ uint32_t filled() const {
        return ready() + 8;
    }

    __device__ __forceinline__ uint32_t address(int of_warp, int piece, const Ring &ring) const {
        if (BORROWS && piece >= OWN_PIECES)
            return base + Tile::offset(ring.previous_slot(), piece > OWN_PIECES) + of_warp * PIECE_BYTES;
        return base + of_warp * SCRATCH_BYTES + piece % OWN_PIECES * PIECE_BYTES;
    }

    __device__ __forceinline__ void stage(int half, const Ring &ring) const {
#pragma unroll
        for (int piece = half * OWN_PIECES; piece < min((half + 1) * OWN_PIECES, Rows::PIECES); piece++)
            if (has_rows)
                rows.stage(piece, address(warp, piece, ring));
    }

    __device__ __forceinline__ void close() {
        fence_async_proxy();
        arrive_at(filled());
        phase ^= 1;
    }

    __device__ __forceinline__ void send_round(const Ring &ring) {
        if (--rounds_left)
            stage(0, ring);
        else
            stage(1, ring);
        close();
    }

    __device__ __forceinline__ void await_round() {
        arrive_at(ready());
        await_barrier(filled(), phase);
        phase ^= 1;
    }

    // The engine works in order, so the next tile's loads get their turn only if the stores trickle.
    __device__ __forceinline__ void store_half(const Job &job, const WideMaps &maps, const Place &place, int half,
                                               const Ring &ring, bool trickles) const {
#pragma unroll 1
        for (int own = 4 * group; own < 4 * group + 4 && takes(job, maps, place, place.row + 16 * own); own++) {
#pragma unroll
            for (int piece = half * OWN_PIECES; piece < min((half + 1) * OWN_PIECES, Rows::PIECES); piece++)
                if (piece < pieces(place) && elect_one())
                    store_box(maps.d, 2 * (place.col + Rows::first_col(piece)), place.row + 16 * own,
                              address(own, piece, ring));
            if (trickles)
                await_stores_read();
        }
        await_stores_read();
        __syncwarp();
    }
};
